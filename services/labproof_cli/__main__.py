from labproof_cli.main import main

main(prog_name="labproof")
