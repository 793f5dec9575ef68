"""Linear probes of hidden states, under lexical splits and controls."""
