"""``python -m facekp_app`` is the ``facekp`` command."""

from facekp_app.cli import main

if __name__ == "__main__":
    main()
