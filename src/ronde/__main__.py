from ronde.cli import main

main()
