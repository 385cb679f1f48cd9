import sys

from nmt_tf.analyze import _COMMAND

sys.exit(_COMMAND.run(sys.argv[1:]))
