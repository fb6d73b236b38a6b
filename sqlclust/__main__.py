from sqlclust.cli import main

main()
