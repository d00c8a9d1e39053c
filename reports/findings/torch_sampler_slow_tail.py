import signal

import torch

print("required 1000 samples; SIGALRM ends the wait after 5 seconds", flush=True)
signal.alarm(5)
print("got", torch.nn.init.trunc_normal_(torch.empty(1000), a=300, b=3000).mean())
