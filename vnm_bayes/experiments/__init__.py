"""The experiments of the paper's section 5, on the public interface."""
