"""The console: server-rendered pages, kept current over one socket each."""
