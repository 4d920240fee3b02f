from trafficast.cli.app import main

main()
