"""One plain class per model: load once, evidence out. torch is imported only when one is loaded."""
