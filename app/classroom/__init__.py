"""Classes: authentication, roster, assignments, challenges, dashboard and gradebook."""
