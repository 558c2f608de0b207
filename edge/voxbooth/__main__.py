from voxbooth.cli.main import main

main(prog_name="voxbooth")
