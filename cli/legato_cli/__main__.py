import sys

from legato_cli.main import command

if __name__ == "__main__":
    sys.exit(command())
