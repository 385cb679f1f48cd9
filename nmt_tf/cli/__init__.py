"""The edge of the commands: flags, errors and process settings. Nothing below it knows of absl."""
