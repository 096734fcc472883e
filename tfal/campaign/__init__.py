"""A campaign is the learner with named columns, a space and goals. It opens no table and prints nothing."""
