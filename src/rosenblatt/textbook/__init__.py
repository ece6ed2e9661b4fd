"""The student's verbs: traces, sweeps, proofs in words, pictures, handouts and the playground."""
