"""What was asked, decided, committed and left unfinished in a period, by project and branch."""
