from toolret_beir.cli import main

main()
