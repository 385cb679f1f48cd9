"""The HTTP server. It runs an export's own signatures, behind the APIs that other programs already speak."""
