from probdyn_ros.nodes.player import main

main()
