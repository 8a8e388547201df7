"""`legato judge`: judges a file of conversations, ranks its systems, audits the judge and learns from thumbs."""
