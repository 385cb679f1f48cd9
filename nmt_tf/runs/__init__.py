"""What is stored on disk: run folders and exports."""
