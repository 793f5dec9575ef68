"""Recorded responses: from files and other tools' logs to transcripts and audits."""
