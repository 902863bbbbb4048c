"""``python -m facekp_training``, which is how torchrun starts it."""

from facekp_training.cli import main

if __name__ == "__main__":
    main()
