#!/usr/bin/env python
from oddson.cli import main

if __name__ == "__main__":
    main()
