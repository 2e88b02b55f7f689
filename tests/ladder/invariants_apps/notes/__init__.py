"""Django and its REST framework. Each `fault:` comment names a failure to be found."""
