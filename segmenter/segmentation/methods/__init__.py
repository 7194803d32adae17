"""The methods of `segment -m`, one a file. `contract.py` says what each file declares."""
