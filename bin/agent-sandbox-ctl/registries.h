/* `config registries`: asks the installed package managers for their hosts, and writes the user's @registries group. */
#pragma once

/* argv[0] is "registries". */
int config_registries(int argc, char **argv);
