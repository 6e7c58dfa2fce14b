"""Who may use the desk: accounts, passwords, and limits on attempts."""
