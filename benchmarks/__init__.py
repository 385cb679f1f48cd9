"""Scripts that measure speed and quality, some beside peers (other toolkits). See docs/benchmarks.md."""
