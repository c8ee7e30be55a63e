from madaiops.cli import main

main()
