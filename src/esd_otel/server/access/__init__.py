"""Who may do what: the Host check, tokens, signing in, and refusing other sites."""
