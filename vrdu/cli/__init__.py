"""The `vrdu-kb` and `vrdu-prompt` commands. Only this package prints or exits."""
