"""What `pull2push doctor` examines. It changes nothing, but for installing the private TypeScript."""
