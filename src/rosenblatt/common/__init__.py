"""What every package needs: options, messages, limits, threads, and how results are shown."""
