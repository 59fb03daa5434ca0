# One project, aged by a week's runs, posts, restarts and outages.
tagged week
