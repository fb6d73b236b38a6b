# WordNet 3.0 for the tag functions, and NLTK, whose Wu-Palmer similarity tests/tags compares ours with.
apt_install wordnet-base
pip_install nltk
