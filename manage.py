#!/usr/bin/env python
from madaiops.cli import main

if __name__ == "__main__":
    main()
