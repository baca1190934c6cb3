from online_search import main

main()
