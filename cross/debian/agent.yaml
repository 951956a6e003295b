# The keys are the flags of `picket agent`. After a change: systemctl restart picket
# As it is, this machine is a mesh of one, and opens no TCP port.

# To let other nodes reach this one:
#listen: ":7420"

# To join a mesh, set `listen` too, and paste what `picket token` prints on one of its nodes.
# A token lasts 24 hours, and is as good as root on every node, so only root may read this file.
#join: TOKEN
