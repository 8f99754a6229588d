"""An LSP proxy that shows editors and coding agents the errors that an edit caused."""

__version__ = "0.2.0"
