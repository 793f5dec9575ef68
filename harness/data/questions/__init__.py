"""Multiple-choice questions: reading them, recognising benchmarks' shapes, and finding their faults."""
