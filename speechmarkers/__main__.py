from speechmarkers.cli import main

main()
