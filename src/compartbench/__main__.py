from compartbench.cli import main

main()
