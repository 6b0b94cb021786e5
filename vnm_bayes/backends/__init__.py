"""The two estimators: maximum likelihood and the posterior."""
