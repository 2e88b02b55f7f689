"""The route manifest (L3): routes, schemas, evidence and effects."""
