# What a launch costs more on a host that has a scheduler other than Slurm. Only the variable makes it count as present.

umount /opt/lab/cache
for client in qsub qrsh qlogin qsh qresub qalter qdel qhold qrls qmod qconf qselect qstat qhost; do
    install -D /bin/true /opt/sge/bin/lx-amd64/$client
done

compare schedulers -n none 'env agent-sandbox true' -n present 'env SGE_ROOT=/opt/sge agent-sandbox true' \
    -n open 'env agent-sandbox --network open true' -n closed 'env SGE_ROOT=/opt/sge agent-sandbox --network open true'

report 'a launch with Grid Engine, more' "$(calculate "$(turn_ms schedulers present) - $(turn_ms schedulers none)")" ms
report '  with --network open' "$(calculate "$(turn_ms schedulers closed) - $(turn_ms schedulers open)")" ms
