# rsyslog is unpacked, never installed: installing it would change how the host logs.

tool rsyslog from_missing_debs rsyslog
