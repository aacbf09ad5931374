from siameseduo.cli import main

main()
