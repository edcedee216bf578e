from dextro.cli import main

main()
