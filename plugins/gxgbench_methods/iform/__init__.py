"""Forward selection under strong hierarchy: iFORM and the two-stage iFORT (Hao and Zhang 2014)."""
