"""``python -m vnm_bayes`` is ``vnm-bayes``."""

from vnm_bayes.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
