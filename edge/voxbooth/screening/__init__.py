"""The model, the vowel gate, phonations and verdicts."""
