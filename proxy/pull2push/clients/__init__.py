"""The registry of agent programs. Nothing else imports one of them."""
